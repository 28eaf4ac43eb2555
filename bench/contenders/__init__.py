"""One module for each contender. Each function prepares, untimed, the Work of one Task."""
