#include "links.h"

#include "elementary.h"

/* One outcome's log-probability, and the absolute values of its first two derivatives. */
typedef struct {
    double log, score, observed;
} Outcome;

/* Both outcomes are computed directly: 1 - F would lose the far tail, where separation shows. */
typedef struct {
    Outcome event, none;
    double skew;
} Link;

INLINE Outcome pick(int first, Outcome a, Outcome b) {
    return (Outcome){first ? a.log : b.log, first ? a.score : b.score, first ? a.observed : b.observed};
}

INLINE Link symmetric(double eta, Outcome likely, Outcome unlikely, double skew) {
    return (Link){pick(eta >= 0, likely, unlikely), pick(eta >= 0, unlikely, likely), eta >= 0 ? skew : -skew};
}

/* From the density at |eta|, its log-derivative, and the smaller tail with its log and its hazard. */
INLINE Link from_tail(double eta, double density, double slope, double tail, double log_tail, double hazard) {
    double inverse = 1 / (1 - tail), score = density * inverse;
    Outcome likely = {-vector_log1p(tail * inverse), score, score * (score - slope)};
    Outcome unlikely = {log_tail, hazard, hazard * (hazard + slope)};
    return symmetric(eta, likely, unlikely, 2 * slope - score + hazard);
}

INLINE Link logit(double eta) {
    double size = fabs(eta), odds = vector_exp(-size), large = 1 / (1 + odds), small = odds * large;
    double log_large = -vector_log1p(odds), variance = large * small;
    return symmetric(eta, (Outcome){log_large, small, variance}, (Outcome){log_large - size, large, variance},
                     small - large);
}

INLINE Link probit(double eta) {
    double size = fabs(eta), log_density = -0.5 * size * size - 0.9189385332046728;
    double density = vector_exp(log_density), ratio = mills_ratio(size);
    return from_tail(eta, density, -size, density * ratio, log_density + vector_log(ratio), 1 / ratio);
}

INLINE Link cauchit(double eta) {
    double size = fabs(eta), spread = 1 / (1 + size * size), density = 0.3183098861837907 * spread;
    double angle = atan_over_pi(size > 1 ? 1 / size : size), tail = size > 1 ? angle : 0.5 - angle;
    return from_tail(eta, density, -2 * size * spread, tail, vector_log(tail), density / tail);
}

INLINE Link cloglog(double eta) {
    double capped = eta > 300 ? 300 : eta, rate = vector_exp(capped < -600 ? -600 : capped);
    double power, rest = exp_parts(-rate, &power);
    double none = power + power * rest, event = (1 - power) - power * rest, odds = none / event;
    double log_event = rate > LN2 ? -vector_log1p(odds) : eta + vector_log(event / rate), score = rate * odds;
    /* score - 1 + rate cancels at a small rate, so its series takes over. */
    double excess = rate < 0.01 ? rate * (0.5 + rate * (1. / 12 - rate * rate / 720)) : score - 1 + rate;
    return (Link){{log_event, score, score * excess}, {-rate, rate, rate}, 2 - rate - score};
}

/* The loop is written out for each link, so that each copy vectorises. */
#define EACH_ROW_OF(function, ...)         \
    for (ptrdiff_t i = 0; i < rows; i++) { \
        Link at = function(eta[i]);        \
        __VA_ARGS__                        \
    }
#define EACH_ROW(...)                                      \
    switch (link) {                                        \
    case LOGIT: EACH_ROW_OF(logit, __VA_ARGS__) break;     \
    case PROBIT: EACH_ROW_OF(probit, __VA_ARGS__) break;   \
    case CLOGLOG: EACH_ROW_OF(cloglog, __VA_ARGS__) break; \
    default: EACH_ROW_OF(cauchit, __VA_ARGS__)             \
    }

static void terms(int link, ptrdiff_t rows, const double *restrict eta, const double *restrict y,
                  const double *restrict weight, double *restrict loglik, double *restrict score,
                  double *restrict observed, double *restrict expected, double *restrict skew) {
    EACH_ROW(
        double events = weight[i] * y[i], others = weight[i] - events;
        loglik[i] = events * at.event.log + others * at.none.log;
        score[i] = events * at.event.score - others * at.none.score;
        observed[i] = events * at.event.observed + others * at.none.observed;
        expected[i] = weight[i] * at.event.score * at.none.score;
        skew[i] = at.skew;
    )
}

static void outcomes(int link, ptrdiff_t rows, const double *restrict eta, double *restrict score1,
                     double *restrict score0, double *restrict observed1, double *restrict observed0) {
    EACH_ROW(
        score1[i] = at.event.score;
        score0[i] = at.none.score;
        observed1[i] = at.event.observed;
        observed0[i] = at.none.observed;
    )
}

static void probability(int link, ptrdiff_t rows, const double *restrict eta, double *restrict out) {
    /* The scores are f / F and f / (1 - F). */
    EACH_ROW(out[i] = at.none.score / (at.event.score + at.none.score);)
}

const LinkKernels SIMD_TABLE(link_kernels) = {terms, outcomes, probability};
