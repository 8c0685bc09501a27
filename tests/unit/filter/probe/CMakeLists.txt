lw_skeleton(evaluate)
