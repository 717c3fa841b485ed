"""plink2's `--glm` as a function of arrays."""

import atexit
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

BED_CODES = np.array([3, 2, 0, 1], np.uint8)  # for 0, 1 and 2 copies of the first allele, and for missing


def prepare(data, mode):
    """Write the files, and return the call that runs plink2 and reads each coefficient and its error.

    Negative genotypes are missing. `mode` is "firth-fallback", "firth" or "no-firth".
    """
    G, X, y = data["G"], data["X"], data["y"]
    path, ids = Path(tempfile.mkdtemp()), np.arange(1, len(y) + 1)
    atexit.register(shutil.rmtree, path)
    codes = np.pad(BED_CODES[np.where(G < 0, 3, G).T], ((0, 0), (0, -len(y) % 4)))
    packed = sum(codes[:, i::4] << 2 * i for i in range(4))
    (path / "d.bed").write_bytes(b"\x6c\x1b\x01" + packed.tobytes())
    (path / "d.bim").write_text("".join(f"1 v{j} 0 {j + 1} A C\n" for j in range(G.shape[1])))
    np.savetxt(path / "d.fam", np.c_[ids, ids, np.zeros((len(y), 3)), y + 1], "%d")
    header = "FID IID " + " ".join(f"c{j}" for j in range(X.shape[1]))
    np.savetxt(path / "d.cov", np.c_[ids, ids, X], "%.12g", header=header, comments="#")
    glm = ["--glm", mode, "hide-covar", "omit-ref", "cols=beta,se"]

    def call():
        command = ["plink2", "--bfile", "d", "--covar", "d.cov", *glm, "--out", "out"]
        subprocess.run(command, cwd=path, check=True, capture_output=True)
        lines = next(path.glob("out.*.glm.*")).read_text().replace("NA", "nan").splitlines()[1:]
        return np.array([line.split()[-2:] for line in lines], float).T

    return call
