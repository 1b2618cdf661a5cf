"""The Compare tab: scenarios side by side, in a table and on a chart."""
