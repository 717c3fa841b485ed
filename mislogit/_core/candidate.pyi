COEF: int
SE: int
STATISTIC: int
DF: int
N_OBS: int
STATUS: int
FIELDS: int
