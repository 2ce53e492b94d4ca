def calc_diff(x, y):
    x, y = x.double().flatten(), y.double().flatten()
    return (1 - 2 * x.dot(y) / (x.dot(x) + y.dot(y))).item()
