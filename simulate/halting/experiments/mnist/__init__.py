"""Training on MNIST: the experiment, and the digits that it reads."""
