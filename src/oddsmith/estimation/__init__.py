"""What is estimated: aliasing, separation, Firth's estimate, penalised paths and the generative model."""
