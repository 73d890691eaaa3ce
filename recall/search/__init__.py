"""From a query to ranked stretches of time."""
