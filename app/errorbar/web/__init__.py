"""HTML pages, reports and charts."""
