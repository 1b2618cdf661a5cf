"""The Compare page: scenarios side by side, in a table and on a chart."""
