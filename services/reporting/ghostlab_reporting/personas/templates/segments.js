
// Computes a table when it is asked for, with the arithmetic of `Measure.estimates` in segments.py.
const measures = new Map(data.measures);
const dimensions = new Map(data.dimensions);
const Z_95 = 1.959963984540054;

const numbersIn = (text) => text.split(",").map(parseFloat);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

function variance(numbers) {
  const mean = sum(numbers) / numbers.length;
  return sum(numbers.map((number) => (number - mean) ** 2)) / Math.max(numbers.length - 1, 1);
}

function estimateShare(shares) {
  const size = shares.length, value = sum(shares) / size, weight = Z_95 ** 2 / size;
  const centre = (value + weight / 2) / (1 + weight);
  const margin = (Z_95 * Math.sqrt((value * (1 - value)) / size + weight / (4 * size))) / (1 + weight);
  return { value, low: Math.max(centre - margin, 0), high: Math.min(centre + margin, 1) };
}

function meanEstimator(cohort, scale) {
  const spread = variance(cohort), [lowest, highest] = scale ?? [-Infinity, Infinity];
  return (means) => {
    const size = means.length, value = sum(means) / size, own = variance(means);
    const [used, freedom] = own > data.flat * spread ? [own, size - 1] : [spread, cohort.length - 1];
    const margin = data.tQuantiles[freedom - 1] * Math.sqrt(used / size);
    return { value, low: Math.max(value - margin, lowest), high: Math.min(value + margin, highest) };
  };
}

function segmentsOf(measure, dimension) {
  const answers = numbersIn(measure.answers), series = measure.series.map(numbersIn);
  const members = dimension.segments.map(() => []);
  numbersIn(dimension.codes).forEach((code, persona) => answers[persona] && members[code]?.push(persona));
  const estimate = measure.categories.length
    ? estimateShare
    : meanEstimator(series[0].filter(Number.isFinite), measure.scale);
  return dimension.order
    .filter((code) => members[code].length)
    .map((code) => ({
      name: dimension.segments[code],
      personas: members[code].length,
      answers: sum(members[code].map((persona) => answers[persona])),
      estimates: series.map((values) => estimate(members[code].map((persona) => values[persona]))),
    }));
}
