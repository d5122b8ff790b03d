SELECT STRAIGHT_JOIN a.k, b.s FROM a LEFT JOIN /* +SHUFFLE */ b ON a.k = b.k FULL JOIN [SHUFFLE] c ON b.k <=> c.k AND c.d = a.t LEFT ANTI JOIN a e ON e.s = b.s OR e.k = 1
