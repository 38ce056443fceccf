# Writes reference.json. From the repository's root: Rscript tests/evaluation/reference.R
suppressMessages({library(rms); library(pROC)})
birds <- na.omit(read.csv("examples/penguins.csv", na.strings = c("", "NA")))
birds$male <- as.integer(birds$sex == "male")
birds$year <- birds$year - 2008
train <- birds[seq(1, nrow(birds), 2), ]
test <- birds[seq(2, nrow(birds), 2), ]

figures <- function(fit, rows) {
  eta <- predict(fit, rows)
  y <- rows$male
  tight <- glm.control(epsilon = 1e-14)
  bounds <- as.numeric(ci.auc(roc(y, eta, direction = "<", quiet = TRUE), method = "delong"))
  c(auc = bounds[2], auc_low = bounds[1], auc_high = bounds[3],
    brier = val.prob(plogis(eta), y, pl = FALSE)[["Brier"]],
    calibration_intercept = coef(glm(y ~ offset(eta), binomial, control = tight))[[1]],
    calibration_slope = coef(glm(y ~ eta, binomial, control = tight))[[2]])
}

set.seed(1)
noisy <- lrm(male ~ flipper_length_mm + bill_length_mm + island + year, train, x = TRUE, y = TRUE)
optimism <- validate(noisy, B = 4000)[, "optimism"]
birds$size <- cut(birds$body_mass_g, c(0, 3600, 4500, Inf), labels = FALSE)
ordinal <- lrm(size ~ bill_depth_mm, birds)

results <- list(
  smooth = figures(glm(male ~ body_mass_g + bill_length_mm, binomial, train), test),
  tied = figures(glm(male ~ flipper_length_mm, binomial, train), test),
  optimism = c(auc = optimism[["Dxy"]] / 2, calibration_slope = optimism[["Slope"]], brier = optimism[["B"]]),
  ordinal = c(auc = rcorr.cens(predict(ordinal), birds$size)[["C Index"]])
)
entry <- function(values) paste(sprintf('"%s": %.12g', names(values), values), collapse = ", ")
lines <- sprintf(' "%s": {%s}', names(results), sapply(results, entry))
writeLines(c("{", paste(lines, collapse = ",\n"), "}"), "tests/evaluation/reference.json")
