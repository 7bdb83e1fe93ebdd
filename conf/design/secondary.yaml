# @package _global_
generator: simstudy.simulate.designs.secondary:Secondary
