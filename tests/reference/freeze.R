# The part of freeze.py that needs R. Takes wdbc_sample.csv and wdbc.csv, and prints the results of pROC, rms and rpart as JSON.
suppressMessages({library(pROC); library(rms); library(rpart); library(jsonlite)})
files <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(files[1])
scores <- setNames(nm = c("radius", "texture", "grade"))

curve <- function(rows, score) roc(rows$label, rows[[score]], levels = c("benign", "malignant"), direction = "<")

area <- function(r) list(
  n_positive = length(r$cases), n_negative = length(r$controls), auc = as.numeric(auc(r)),
  delong_variance = var(r, method = "delong"), delong_ci95 = as.numeric(ci.auc(r, method = "delong"))[-2]
)

best <- function(r, method) {
  fields <- c("threshold", "sensitivity", "specificity", "tp", "fp", "tn", "fn")
  points <- coords(r, "best", best.method = method, ret = fields)
  points$threshold <- sapply(points$threshold, function(cut) min(r$predictor[r$predictor > cut]))
  data.frame(as.list(points))
}

figures <- function(score) {
  r <- curve(rows, score)
  set.seed(1)
  drawn <- ci.auc(r, method = "bootstrap", boot.n = 20000, boot.stratified = FALSE)
  c(area(r), list(
    delong_ci90 = as.numeric(ci.auc(r, conf.level = 0.9, method = "delong"))[-2],
    partial_auc_mcclish = as.numeric(auc(r, partial.auc = c(1, 0.9), partial.auc.correct = TRUE)),
    youden = best(r, "youden"), closest_topleft = best(r, "closest.topleft"),
    bootstrap = list(replicates = 20000, ci95 = as.numeric(drawn)[-2])
  ))
}

paired <- function(pair) {
  test <- roc.test(curve(rows, pair[1]), curve(rows, pair[2]), method = "delong", paired = TRUE)
  list(
    a = pair[1], b = pair[2], auc_difference = -diff(unname(test$estimate)), z = unname(test$statistic),
    p_value = test$p.value, difference_ci95 = as.numeric(test$conf.int)
  )
}

slice <- function(by) lapply(split(rows, by), function(part) lapply(scores, function(score) area(curve(part, score))))

recalibration <- function() {
  y <- as.numeric(rows$label == "malignant")
  logit <- qlogis(rows$radius_prob)
  validated <- val.prob(rows$radius_prob, y, pl = FALSE)
  robust <- robcov(lrm(y ~ logit, x = TRUE, y = TRUE))
  close <- glm.control(epsilon = 1e-14)
  both <- function(weights) {
    slope <- glm(y ~ logit, quasibinomial, weights = weights, control = close)
    intercept <- glm(y ~ offset(logit), quasibinomial, weights = weights, control = close)
    list(calibration_slope = unname(coef(slope)[2]), calibration_intercept = unname(coef(intercept)))
  }
  list(
    val_prob = list(slope = validated[["Slope"]], dxy = validated[["Dxy"]]),
    slope_robust_variance = vcov(robust)[2, 2], unweighted = both(rep(1, length(y))), weighted = both(rows$weight)
  )
}

cuts <- function(split) {
  control <- rpart.control(maxdepth = 3, minsplit = 20, minbucket = 10, cp = -1, maxcompete = 0, maxsurrogate = 0)
  tree <- rpart(label ~ ., read.csv(files[2]), parms = list(split = split), control = control)
  data.frame(feature = rownames(tree$splits), n = unname(tree$splits[, "count"]), threshold = unname(tree$splits[, "index"]))
}

cat(toJSON(auto_unbox = TRUE, digits = NA, na = "null", list(
  versions = list(
    R = format(getRversion()), pROC = format(packageVersion("pROC")), rpart = format(packageVersion("rpart")),
    rms = format(packageVersion("rms"))
  ),
  roc = list(
    scores = lapply(scores, figures),
    paired_delong = combn(unname(scores), 2, paired, simplify = FALSE),
    slices = list(batch = slice(rows$batch), texture = slice(ifelse(rows$texture < 19, "low", "high")))
  ),
  recalibration = recalibration(),
  cuts = list(gini = cuts("gini"), entropy = cuts("information"))
)))
