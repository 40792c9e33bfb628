"""What the terminal and the HTML page show."""
