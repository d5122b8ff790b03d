SELECT l.name, avg(f.arr_delay) FROM flights f JOIN airlines l ON f.carrier = l.carrier JOIN planes p ON f.tailnum = p.tailnum
WHERE p.manufacturer = 'BOEING' AND f.month IN (6, 7, 8) GROUP BY l.name;

SELECT a.name, count(*) FROM flights f JOIN airports a ON f.dest = a.faa JOIN planes p ON f.tailnum = p.tailnum
WHERE a.tz = -8 AND p.seats > 150 GROUP BY a.name;

SELECT f.origin, avg(f.dep_delay) FROM flights f
JOIN weather w ON f.origin = w.origin AND f.year = w.year AND f.month = w.month AND f.day = w.day AND f.hour = w.hour
JOIN airlines l ON f.carrier = l.carrier WHERE w.precip > 0 AND l.name LIKE '%Air Lines%' GROUP BY f.origin;

SELECT p.model, count(*) FROM planes p JOIN flights f ON p.tailnum = f.tailnum JOIN airports a ON f.dest = a.faa
WHERE p.year < 1995 AND a.alt > 1000 AND f.dep_delay > 30 GROUP BY p.model;

SELECT count(*) FROM flights a JOIN flights b ON a.tailnum = b.tailnum AND a.month = b.month AND a.day = b.day
JOIN planes p ON a.tailnum = p.tailnum WHERE a.dep_time < b.dep_time AND a.arr_delay > 60 AND p.engines = 2;

SELECT d.tzone, count(*) FROM flights f JOIN airports o ON f.origin = o.faa JOIN airports d ON f.dest = d.faa
WHERE o.name LIKE '%Kennedy%' AND d.lat < 30 AND f.dep_time IS NULL GROUP BY d.tzone;

SELECT p.manufacturer, count(*) FROM planes p JOIN (SELECT tailnum, sum(distance) AS miles FROM flights GROUP BY tailnum) t ON p.tailnum = t.tailnum
JOIN flights f ON p.tailnum = f.tailnum WHERE t.miles > 300000 AND f.month = 12 GROUP BY p.manufacturer;

SELECT l.name, count(*) FROM flights f JOIN airlines l ON f.carrier = l.carrier JOIN airports a ON f.dest = a.faa
WHERE a.name LIKE '%Intl' AND f.distance < 500 AND NOT EXISTS (SELECT 1 FROM planes p WHERE p.tailnum = f.tailnum) GROUP BY l.name;

SELECT a.faa, avg(f.air_time) FROM weather w
JOIN flights f ON f.origin = w.origin AND f.month = w.month AND f.day = w.day AND f.hour = w.hour
JOIN planes p ON f.tailnum = p.tailnum JOIN airports a ON f.dest = a.faa
WHERE w.temp < 32 AND w.wind_speed > 15 AND p.engine = 'Turbo-jet' AND a.dst = 'A' GROUP BY a.faa;

SELECT count(*) FROM flights a JOIN flights b ON a.dest = b.dest AND a.month = b.month AND a.day = b.day AND a.hour = b.hour
JOIN airports d ON a.dest = d.faa WHERE a.origin = 'LGA' AND b.origin = 'EWR' AND d.tzone = 'America/Chicago';

SELECT f.month, count(*) FROM flights f JOIN planes p ON f.tailnum = p.tailnum JOIN airlines l ON f.carrier = l.carrier
WHERE (l.name = 'JetBlue Airways' AND p.seats < 100) OR (l.name = 'Envoy Air' AND f.arr_delay > 15) GROUP BY f.month;

SELECT p.type, count(*) FROM flights f JOIN (SELECT dest, avg(arr_delay) AS delay FROM flights GROUP BY dest) t ON f.dest = t.dest
JOIN planes p ON f.tailnum = p.tailnum WHERE f.arr_delay > t.delay AND f.carrier = 'EV' AND p.year >= 2002 GROUP BY p.type;

SELECT count(*) FROM weather a JOIN weather b ON a.month = b.month AND a.day = b.day AND a.hour = b.hour
JOIN flights f ON b.origin = f.origin AND b.month = f.month AND b.day = f.day AND b.hour = f.hour
WHERE a.origin = 'JFK' AND a.visib < 2 AND b.origin = 'EWR' AND f.dep_delay > 0;

SELECT a.name, count(*) FROM airports a JOIN flights f ON a.faa = f.dest JOIN airlines l ON f.carrier = l.carrier
WHERE a.lon < -100 AND f.sched_dep_time BETWEEN 600 AND 900
AND f.tailnum IN (SELECT tailnum FROM planes WHERE manufacturer LIKE 'AIRBUS%') GROUP BY a.name;

SELECT count(*) FROM planes p JOIN planes q ON p.model = q.model AND p.year = q.year JOIN flights f ON q.tailnum = f.tailnum
WHERE p.seats >= 200 AND f.dest = 'SFO' AND f.month <= 3;
