"""Monitors: predictions and labels arrive by id, and each window of them is judged by a gate's rules.

`creation` makes a monitor. `batches` reads what is posted, and `arrivals` stores it. A worker runs `judging` on a
window, `evidence` adds its findings to those before, and `views` shows the outcome. `retention` removes old rows.
"""
