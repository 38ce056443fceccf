# Writes reference.json: Rscript tests/formulas/reference.R
library(splines)
set.seed(1)
rows <- 8
data <- data.frame(
  x = sample(2:30, rows), z = sample(2:30, rows), a = sample(rep_len(c("p", "q"), rows)),
  b = sample(rep_len(c("r", "s", "t"), rows)), c = sample(rep_len(c("u", "v", "w"), rows))
)
sides <- c(
  "a * b", "a * b * c", "a:b", "a:b - 1", "a + a:b", "a:b + a + b", "b + a:b", "a / b", "x:a", "x + x:b", "b + x:b",
  "x * b - 1", "x + a + b - 1", "0 + x:a + b", "a:x + a:b", "a:b + b:c", "a:b + b:c - 1", "x:a + x:b - 1",
  "x + x:a + x:b - 1", "(a + b + x)^2", "(a + b) / x", "a * b * c - a:b", "a * b - a", "x:z:a + x:z",
  "a:b:c + a + b + c", "x + x:a:b + x:a + x:b - 1", "x:a:b + x:a - 1"
)
for (draw in 1:25) {
  terms <- replicate(sample(2:4, 1), paste(sample(names(data), sample(1:3, 1)), collapse = ":"))
  sides <- c(sides, paste(paste(terms, collapse = " + "), if (draw %% 2) "- 1" else ""))
}
array <- function(values) paste0("[", paste(values, collapse = ","), "]")
object <- function(keys, values, sep = ",") paste0("{", paste0('"', keys, '":', values, collapse = sep), "}")
columns <- function(matrix) object(colnames(matrix), apply(matrix, 2, array))
designs <- sapply(sides, function(side) columns(model.matrix(as.formula(paste("~", side)), data)))
cells <- sapply(data, function(column) array(if (is.character(column)) paste0('"', column, '"') else column))

x <- round(rlnorm(25), 2)
counts <- sample(0:4, 25, replace = TRUE)
new <- c(-3, 0.1, 0.5, 0.7, 1, 1.3, 2, 2.5, 3, 4, 20)
splines <- sapply(c(2, 3, 4, 6), function(df) {
  basis <- ns(rep(x, counts), df = df)
  knots <- sort(c(attr(basis, "knots"), attr(basis, "Boundary.knots")))
  object(c("df", "knots", "basis"), c(df, array(knots), array(apply(predict(basis, new), 1, array))))
})
writeLines(object(
  c("data", "designs", "x", "counts", "new", "splines"),
  c(object(names(data), cells), object(sides, designs, ",\n"), array(x), array(counts), array(new), array(splines)), ",\n"
), "tests/formulas/reference.json")
