"""Vega-Lite specifications. Users' text enters them only as the data of text marks and as titles."""
