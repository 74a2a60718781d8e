"""How far a correct particle filter can be from Bayes' rule, through noise and bias together.

A history of k steps has probability Z and leads to the belief b. A filter with N particles draws them from the
first belief. At each step it moves them, weighs each by the observation's probability (or keeps it if a drawn
observation matches), and may resample. Guarantee: the chance that some state's probability is off by more than e,
or that no particle is left, is at most

    (k + 1) (1 + e) (1 - sum over s of b(s)^2 + e) / (N Z e^2).

This holds if the filter resamples at fixed steps or never, at most once a step, and if each drawing of N particles
is unbiased and made of independent draws: multinomial, stratified or residual.

Proof. For a function f of the state, let G(f) be the filter's mean of f times W, where W is the product of the
mean weights at each resampling and at the end. G(f) has the mean Z b(f). It is the end of a martingale with at most
k + 1 increments, one for each drawing of N particles together with their moves and weights up to the next. An
increment is the weight so far, which is at most 1, times a mean of N independent terms. Since weights are at most
1, Jensen's inequality bounds its variance by Z b(f^2) / N. So Var G(f) <= (k + 1) Z b(f^2) / N.

Let D(s) = G(1_s - b(s)), which is W times the error in state s and has mean 0, and let V = W - Z. An error above e
in s, or W = 0, gives |D(s)| >= e W, and so |D(s)| + e |V| >= e Z. By Cauchy and Schwarz,

    (1 + e) (sum over s of D(s)^2 + e V^2) >= e^2 Z^2.

The variances above bound the mean of the left side, and Markov's inequality gives the guarantee.

A filter may instead draw and move particles until N of them match the observation. Each is then an independent draw
from Bayes' rule applied to the particles before. So the proof holds, with the chance of a match as the mean weight.
"""

from dataclasses import dataclass
from fractions import Fraction
from math import ceil

from exactpomdp.rational import ONE, Vector

_GRID = 1000


@dataclass(frozen=True)
class ParticleBound:
    steps: int  # k
    probability: Fraction  # Z
    belief: Vector  # b

    def particles_needed(self, error: Fraction, miss_rate: Fraction) -> int:
        """With this many, a correct filter is off by more than `error` with probability at most `miss_rate`."""
        spread = 1 - sum(p * p for p in self.belief)
        return ceil((self.steps + 1) * (1 + error) * (spread + error) / (miss_rate * self.probability * error**2))

    def allowance(self, particles: int, tolerance: Fraction, miss_rate: Fraction) -> Fraction:
        """The tolerance if the particles are enough for it, and otherwise the least thousandths that they are for."""
        if self.particles_needed(tolerance, miss_rate) <= particles:
            return tolerance
        for thousandths in range(ceil(tolerance * _GRID), _GRID):
            error = Fraction(thousandths, _GRID)
            if self.particles_needed(error, miss_rate) <= particles:
                return error
        return ONE  # no error is larger
