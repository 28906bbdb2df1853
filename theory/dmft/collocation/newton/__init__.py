"""Newton's method on one strip: derivatives, the linear solve, and the iteration."""
