# @package _global_
generator: simstudy.simulate.designs.imaging:Imaging
