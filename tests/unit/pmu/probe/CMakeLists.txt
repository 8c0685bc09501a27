lw_skeleton(classify)
