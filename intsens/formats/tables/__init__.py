"""Input tables and tables of points, as people and spreadsheets save them, and CSV for spreadsheets."""
