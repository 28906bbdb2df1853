"""Phase retrieval and its relatives: the models, the effective process, the Hessian and the threshold."""
