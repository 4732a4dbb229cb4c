exports.tax = (net, rate) => (net * rate) / 100;
