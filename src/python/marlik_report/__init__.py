"""marlik-report: a results file as one HTML page, and as figures for a paper.

Every number comes from the results file (results.py) or from a marlik command (program.py).
"""
