about: Mass-univariate linear model, a test of every SNP on every trait
target: simstudy.methods.mulm:Mulm
cite: [vounou2012]
