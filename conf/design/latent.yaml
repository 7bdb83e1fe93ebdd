# @package _global_
generator: simstudy.simulate.designs.latent:LatentDesign
