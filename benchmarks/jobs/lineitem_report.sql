-- A healthy job of two minutes on TPC-H at scale 2: decimal sums, joins and a distinct count.
SELECT l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice * (1 - l_discount)),
  sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)), avg(l_extendedprice), avg(l_discount)
FROM lineitem GROUP BY ALL;

SELECT year(l_shipdate), l_shipmode, sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)),
  avg(l_extendedprice * l_tax), avg(l_quantity)
FROM lineitem GROUP BY ALL;

SELECT o_orderpriority, year(o_orderdate), sum(l_extendedprice * (1 - l_discount)), avg(o_totalprice)
FROM lineitem JOIN orders ON l_orderkey = o_orderkey GROUP BY ALL;

SELECT l_shipmode, count(DISTINCT l_partkey, l_suppkey), sum(l_extendedprice)
FROM lineitem GROUP BY ALL;

SELECT p_brand, sum(l_extendedprice * (1 - l_discount) - ps_supplycost * l_quantity)
FROM lineitem
JOIN part ON l_partkey = p_partkey
JOIN partsupp ON ps_partkey = l_partkey AND ps_suppkey = l_suppkey
GROUP BY ALL;
