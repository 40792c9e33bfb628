"""Models, properties and input tables, to and from files and other libraries."""
