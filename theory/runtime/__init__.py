"""Services without physics: errors, argument checks, sweeps, files, progress and compilation."""
