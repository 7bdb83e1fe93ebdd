"""The engines that evolve a population."""
