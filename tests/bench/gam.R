# An additive model by mgcv::bam, for speed_tuned.py:  Rscript gam.R FOLDER INPUTS FUNCTIONS DISCRETE
# Reads FOLDER/train and test, raw doubles [x t] by column. Prints seconds and the held-out RMSE.
suppressMessages(library(mgcv))
arguments <- commandArgs(trailingOnly = TRUE)
inputs <- paste0("x", seq_len(as.integer(arguments[2])))
read_rows <- function(name) {
  path <- file.path(arguments[1], name)
  values <- matrix(readBin(path, "double", file.size(path) / 8), ncol = length(inputs) + 1)
  setNames(as.data.frame(values), c(inputs, "t"))
}
train <- read_rows("train")
test <- read_rows("test")
model <- reformulate(sprintf("s(%s, bs = 'cr', k = %s)", inputs, arguments[3]), "t")
seconds <- system.time(
  fit <- bam(model, data = train, method = "fREML", discrete = as.logical(arguments[4]))
)[["elapsed"]]
cat(seconds, sqrt(mean((predict(fit, test) - test$t)^2)), sep = "\n")
