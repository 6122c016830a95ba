"""Networks from what users give: words, sizes, and values for the cores that they fix."""
