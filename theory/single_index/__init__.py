"""Phase retrieval at N = ∞: its loss, and the spectrum of its Hessian."""
