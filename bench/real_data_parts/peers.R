# Answers each line of jobs.txt. A job that fails leaves an empty file.
for (package in c("sandwich", "detectseparation", "brglm2", "logistf")) loadNamespace(package)

jobs <- list(
  glm = function(Z, y) {
    fit <- glm(y ~ 0 + Z, family = binomial, control = list(epsilon = 1e-13, maxit = 100))
    # glm keeps the weights of its last step but one.
    fit <- glm(y ~ 0 + Z, family = binomial, start = coef(fit))
    c(coef(fit), sandwich::vcovHC(fit, "HC2"))
  },
  detectseparation = function(Z, y) {
    detectseparation::detect_separation(Z, y, family = binomial())$outcome
  },
  brglm2 = function(Z, y) {
    fit <- glm(y ~ 0 + Z, family = binomial, method = brglm2::brglmFit, start = numeric(ncol(Z)),
               type = "AS_mean", epsilon = 1e-8, maxit = 300, slowit = 0.5)
    stopifnot(fit$converged)
    c(coef(fit), vcov(fit))
  },
  logistf = function(Z, y) {
    X <- Z[, -1]
    fit <- logistf::logistf(y ~ X, control = logistf::logistf.control(maxit = 500, lconv = 1e-9, gconv = 1e-7, xconv = 1e-7),
                            plcontrol = logistf::logistpl.control(maxit = 500, lconv = 1e-8, xconv = 1e-7))
    c(coef(fit), fit$prob, fit$ci.lower, fit$ci.upper)
  }
)

for (words in strsplit(readLines("jobs.txt"), " ")) {
  path <- paste0(words[1], ".", words[2])
  n <- as.integer(words[3])
  data <- matrix(readBin(paste0(path, ".in"), "double", n * (as.integer(words[4]) + 1)), n)
  answer <- tryCatch(suppressWarnings(jobs[[words[2]]](data[, -1, drop = FALSE], data[, 1])), error = function(e) NULL)
  writeBin(as.numeric(answer), path)
  unlink(paste0(path, ".in"))
}
