"""Peers in R. Each package has one process, since loading it can take longer than a timing."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache

import numpy as np
from harness import LONG

# Runs the script in each folder that is named on a line of the input, and answers with one line.
SERVE = """
    input <- file('stdin', 'r')
    while (length(folder <- readLines(input, 1))) {
        setwd(folder); gc()
        run <- try(capture.output(source('peer.R', local = new.env())), silent = TRUE)
        cat(if (inherits(run, 'try-error')) gsub('[[:space:]]+', ' ', run), fill = TRUE); flush(stdout())
    }
"""


@cache
def _process(package):
    load = f"suppressMessages(library({package}))"
    for rscript in filter(shutil.which, os.environ.get("RSCRIPT", "Rscript").split(os.pathsep)):
        command = [rscript, "-e", f"{load}; cat('ready', fill = TRUE); flush(stdout())", "-e", SERVE]
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        )
        if process.stdout.readline():
            return process
    raise RuntimeError(f"no R with {package}")


@dataclass(frozen=True)
class RPeer:
    """`setup` runs once, with the data's arrays as variables. `call` is timed as `best_time` does."""

    package: str
    call: str
    setup: str = ""
    scale: float = 1

    def run(self, folder, data, seconds):
        lines = []
        for name, values in data.items():
            if isinstance(values, np.ndarray):
                values.astype(float).T.tofile(folder / f"{name}.bin")
                lines.append(f"{name} <- readBin('{name}.bin', 'double', {values.size})")
                if values.ndim > 1:
                    lines.append(f"dim({name}) <- c{values.shape}")
        script = f"""
            {"; ".join(lines)}
            {self.setup}
            call <- function() {{ {self.call} }}
            now <- function() as.numeric(Sys.time())
            start <- now(); answer <- call(); best <- now() - start
            spent <- 0; rounds <- 0; batch <- 1; period <- {seconds}
            while (best <= {LONG} * period && (spent < period || (rounds < 3 && spent < 4 * period))) {{
                start <- now(); for (i in seq_len(batch)) call(); elapsed <- now() - start
                best <- min(best, elapsed / batch); spent <- spent + elapsed; rounds <- rounds + 1
                batch <- max(1, floor(period / 30 / best))
            }}
            writeBin(c(best, as.numeric(answer)), 'result.bin')
        """
        (folder / "peer.R").write_text(script)
        process = _process(self.package)
        print(folder, file=process.stdin, flush=True)
        if (reply := process.stdout.readline()) != "\n":
            raise RuntimeError(reply.strip() or "R stopped")
        result = np.fromfile(folder / "result.bin")
        return result[0], result[1:]
