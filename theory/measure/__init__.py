"""What is read off DMFT runs. Nothing here looks at the static theory that it is compared with."""
