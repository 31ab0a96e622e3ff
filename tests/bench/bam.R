# One model fitted by mgcv::bam, for speed.py:  Rscript bam.R FILE ROWS COLUMNS
# FILE holds [Phi t] as raw doubles, by column. Prints seconds, lambda, and the libraries.
suppressMessages(library(mgcv))
arguments <- commandArgs(trailingOnly = TRUE)
rows <- as.integer(arguments[2])
columns <- as.integer(arguments[3])
table <- matrix(readBin(arguments[1], "double", rows * columns), rows)
data <- list(t = table[, columns], Phi = table[, -columns])
seconds <- system.time(
  fit <- bam(t ~ Phi, data = data, paraPen = list(Phi = list(diag(columns - 1))),
             method = "fREML", use.chol = TRUE)
)[["elapsed"]]
cat(seconds, format(fit$sp, digits = 10),
    paste0("mgcv ", packageVersion("mgcv"), ", ", extSoftVersion()[["BLAS"]]), sep = "\n")
