"""What people read: pages, reports and their charts.

A module in `kinds` describes a run as a `document.Body`, from `parts` and `charts`. `html` and `markdown` write it out.
"""
