/* Which words get which Poisson value. No sample could show an error of one word in 2^32, so the
 * words on both sides of every border are held against sums of masses in extended precision. */
#include "kernels/poisson.h"
#include "poisson_kernels.h"
#include "values.h"

#include <inttypes.h>
#include <math.h>

/* Which of the two ways a word is drawn. */
enum way { IN_PLACE, PLANNED };

static int64_t value_of(const struct orr_poisson_plan *plan, enum way way, long double word)
{
    orr_philox stream = {.block = {(uint32_t)word}, .ready = 1};
    return way == PLANNED ? orr_poisson_draw(plan, (uint32_t)word)
                          : orr_philox_poisson(&stream, plan->mean);
}

/* The borders that drawing with mean `drawn` puts elsewhere than the law of `mean` does. The masses
 * come from their ratios and their total, so that nothing large cancels. */
static int64_t misplaced_borders(double mean, double drawn, enum way way)
{
    struct orr_poisson_plan plan;
    orr_poisson_prepare(&plan, drawn, INT64_MAX);
    const double reach = 9 * sqrt(mean) + 20;
    const int64_t first = (int64_t)fmax(mean - reach, 0), end = (int64_t)(mean + reach);
    long double total = 0, mass = 1, sum = 0;
    for (int64_t k = first; k < end; k++) {
        total += mass;
        mass *= mean / (long double)(k + 1);
    }
    int64_t misplaced = 0;
    mass = 0x1p32L / total;
    for (int64_t k = first; k < end; k++) {
        sum += mass;
        mass *= mean / (long double)(k + 1);
        const long double below = floorl(sum - 0.5L - BORDER_LEEWAY);
        const long double above = ceill(sum - 0.5L + BORDER_LEEWAY);
        misplaced += below >= 0 && value_of(&plan, way, below) > k;
        misplaced += above <= UINT32_MAX && value_of(&plan, way, above) <= k;
    }
    return misplaced;
}

static void check_borders(double mean)
{
    const int64_t in_place = misplaced_borders(mean, mean, IN_PLACE);
    const int64_t planned = misplaced_borders(mean, mean, PLANNED);
    CHECK(in_place == 0 && planned == 0,
          "mean %.17g: %" PRId64 " borders are misplaced in place, and %" PRId64 " by a plan", mean,
          in_place, planned);
}

/* Past the ends of the guides and of the search, where the expansion is at its worst. */
static void small_means(void)
{
    for (int quarters = 0; quarters <= 4 * 300; quarters++)
        check_borders(quarters / 4.);
}

/* The rough quantile is at its worst in the widest windows. */
static void great_means(void)
{
    for (int halvings = 0; halvings < 22; halvings++)
        check_borders(ldexp(ORR_POISSON_MOST_, -halvings));
    for (int step = -1; step < 20; step++)
        check_borders(ORR_POISSON_WINDOWED - 1234.56 * step);
}

static void a_shift_of_a_word_is_seen(void)
{
    static const double means[] = {4, 100.5, 1e5};
    for (size_t i = 0; i < sizeof means / sizeof *means; i++)
        CHECK(misplaced_borders(means[i], means[i] + 0x1p-30 * sqrt(means[i]), PLANNED) > 0,
              "mean %g", means[i]);
}

static void every_word_on_a_gpu(void)
{
    need_gpu();
#ifdef ORR_HAVE_CUDA
    static const double means[] = {0, 4, 100, 100.001, 1000, 54321.5, 5e5, 500000.5, 1e9};
    for (size_t i = is_brief(); i < sizeof means / sizeof *means; i += is_brief() ? 4 : 1) {
        struct word_counts counts = {0};
        const int error = try_every_word(means[i], &counts);
        CHECK(!error && counts.wrong == 0 && counts.doubted < UINT32_MAX / 10,
              "mean %g: CUDA error %d, %llu words wrong, %llu doubted", means[i], error,
              counts.wrong, counts.doubted);
    }
#endif
}

int main(int argc, char **argv)
{
    return RUN_CASES(argc, argv, CASE(small_means), CASE(great_means),
                     CASE(a_shift_of_a_word_is_seen), CASE(every_word_on_a_gpu));
}
