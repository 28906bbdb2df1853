"""The Franz-Parisi potential of the 3-spin glass: the cost of holding a copy at overlap m with an equilibrium state.

Above the static temperature, a configuration drawn at T is a signal with P = Q/T. A second well opens at the
dynamical temperature, and falls to 0 at the static one; its height is T times the complexity of the states.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import theory

noise = theory.MixedSpin({3: 0.5})
dynamical, static = theory.dynamical_temperature(noise), theory.static_temperature(noise)
overlaps = np.linspace(0, 0.8, 17 if "--quick" in sys.argv else 161)

figure, ax = plt.subplots(figsize=(5.6, 4), layout="constrained")
for temperature, name in (0.64, ""), (dynamical, "T_d = "), (0.6, ""), (static, "T_s = "):
    model = theory.MixedSpin(noise.mixture, signal={k: a / temperature for k, a in noise.mixture.items()})
    f = np.array([theory.equilibrium(model, temperature, m).free_energy for m in overlaps])
    ax.plot(overlaps, f - f[0], label=f"$T = {name}{temperature:.3f}$")
ax.axhline(0, color="grey", lw=0.5)
ax.set(xlabel="overlap $m$ with the reference", ylabel="potential $f(m) - f(0)$", xlim=(0, 0.8))
ax.legend(frameon=False)
figure.savefig("franz_parisi.png")
