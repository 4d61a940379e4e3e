"""Small jobs as people write them: spark-submit corpus_jobs.py NAME TABLES OUTPUT"""

import hashlib
import operator
import sys

from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

name, tables, output = sys.argv[1:]
spark = SparkSession.builder.appName(name).getOrCreate()
EVENT = "id long, user long, item long, day long, second long, cents long, token string"


def sql(query: str) -> DataFrame:
    for table in ("users", "items", "events"):
        if table in query and not spark.catalog.tableExists(table):
            spark.read.parquet(f"{tables}/{table}").createOrReplaceTempView(table)
    return spark.sql(query)


def save(frame: DataFrame, part: str = "result") -> None:
    frame.write.parquet(f"{output}/{part}", mode="overwrite")


def daily_totals() -> None:
    save(sql("SELECT day, category, sum(cents), max(token) FROM events JOIN items USING (item) GROUP BY ALL"))


def cached_cube() -> None:
    cube = sql("SELECT item, day, sum(cents) AS cents FROM events GROUP BY ALL").cache()
    for key in ("item", "day"):
        save(cube.groupBy(key).sum("cents"), key)


def sessions() -> None:
    save(
        sql("""
        SELECT day, count(*) AS visits FROM (
            SELECT *, second - lag(second) OVER (PARTITION BY user, day ORDER BY second) AS pause FROM events
        ) WHERE pause IS NULL OR pause > 1800 GROUP BY day""")
    )


def user_join() -> None:
    save(sql("SELECT country, max(email), max(token) FROM events JOIN users USING (user) GROUP BY ALL"))


def funnel() -> None:
    sql("SELECT * FROM events WHERE id < 300000").createOrReplaceTempView("recent")
    save(spark.sql("SELECT day, count(DISTINCT user) AS people FROM recent GROUP BY day"), "days")
    save(spark.sql("SELECT n, count(*) FROM (SELECT count(*) AS n FROM recent GROUP BY item) GROUP BY n"))


def hot_key() -> None:
    save(
        sql("""
        SELECT country, max(sha2(sha2(token || email, 512), 512))
        FROM (SELECT if(id % 10 < 8, 7, user) AS user, token FROM events) JOIN users USING (user)
        GROUP BY ALL""")
    )


def wide_sort() -> None:
    save(
        sql("SELECT *, repeat(token, 4) AS payload FROM events")
        .repartition("user")
        .sortWithinPartitions("token")
    )


def small_files() -> None:
    save(spark.read.json(f"{tables}/many", EVENT).groupBy("day").sum("cents"))


def one_gzip() -> None:
    events = spark.read.csv(f"{tables}/gzip", EVENT)
    save(events.groupBy("day").agg(F.max(F.sha2("token", 512)), F.sum("cents")))


def _simulated(rows: DataFrame) -> DataFrame:
    """Much work for each byte."""
    draws = rows.select("token", F.explode(F.sequence(F.lit(1), F.lit(200))).alias("draw"))
    return draws.select(F.sum(F.crc32(F.sha2(F.concat("token", "draw"), 512))))


def short_file() -> None:
    save(_simulated(spark.read.csv(f"{tables}/short", EVENT)))


def merged_too_far() -> None:
    save(_simulated(sql("SELECT DISTINCT string(id) AS token FROM events WHERE id < 40000")))


def python_udf() -> None:
    digits = F.udf(lambda token: sum(map(str.isdigit, token)), "int", useArrow=False)
    save(sql("SELECT * FROM events WHERE id % 2 = 0").groupBy(digits("token").alias("digits")).count())


def word_count() -> None:
    words = spark.sparkContext.textFile(f"{tables}/text").flatMap(str.split)
    print(words.map(lambda word: (word, 1)).reduceByKey(operator.add).top(5, key=operator.itemgetter(1)))


def page_rank() -> None:
    pairs = spark.sparkContext.textFile(f"{tables}/text").map(lambda line: (line.split()[0], line.split()[1]))
    links = pairs.groupByKey().mapValues(list).cache()
    ranks = links.mapValues(lambda _: 1.0)
    for _ in range(3):
        shares = links.join(ranks).values().flatMap(lambda p: [(to, p[1] / len(p[0])) for to in p[0]])
        ranks = shares.reduceByKey(operator.add).mapValues(lambda rank: 0.15 + 0.85 * rank)
    print(ranks.values().sum())


def top_buyers() -> None:
    save(
        sql("""
        SELECT * FROM (
            SELECT *, rank() OVER (PARTITION BY day ORDER BY spent DESC) AS place
            FROM (SELECT day, user, sum(cents) AS spent FROM events WHERE id % 4 = 0 GROUP BY ALL)
        ) WHERE place <= 10""")
    )


def distinct_pairs() -> None:
    save(sql("SELECT user, item, day FROM events").dropDuplicates(["user", "item"]))


def cached_join() -> None:
    spent = sql("SELECT user, sum(cents) AS spent FROM events WHERE id % 3 = 0 GROUP BY user")
    people = spent.join(sql("SELECT user, country FROM users"), "user").cache()
    print(people.count(), people.groupBy("country").avg("spent").collect()[0])


def word_index() -> None:
    lines = spark.sparkContext.textFile(f"{tables}/text").map(str.split)
    pairs = lines.flatMap(lambda words: [(word, words[0]) for word in words[1:3]]).distinct()
    print(pairs.groupByKey().mapValues(lambda others: len(list(others))).values().max())


def hourly_totals() -> None:
    save(sql("SELECT day, second DIV 3600 AS hour, sum(cents), sum(crc32(token)) FROM events GROUP BY ALL"))


def repeat_buyers() -> None:
    sql("""
        SELECT user, count(*) AS orders, max(day) - min(day) AS span
        FROM events WHERE id % 6 = 0 GROUP BY user HAVING orders > 1""").createOrReplaceTempView("repeats")
    save(
        sql("""
        SELECT *, rank() OVER (PARTITION BY span ORDER BY people DESC) AS place FROM (
            SELECT country, span, count(*) AS people FROM repeats JOIN users USING (user) GROUP BY ALL)""")
    )


def word_pairs() -> None:
    lines = spark.sparkContext.textFile(f"{tables}/text").map(str.split)
    counts = lines.map(lambda words: (words[0][:3] + words[1][:3], 1)).reduceByKey(operator.add)
    print(counts.map(lambda pair: (-pair[1], pair[0])).sortByKey().take(5))


def _signed_events(level: StorageLevel) -> None:
    events = sql("SELECT cents, token FROM events").repartition(16, "token")
    signed = events.selectExpr("cents", "sha2(sha2(token, 512), 512) AS signature").persist(level)
    for digit in range(1, 6):
        print(signed.groupBy(F.substring("signature", digit, 1)).sum("cents").collect()[0])


def cache_in_memory() -> None:
    _signed_events(StorageLevel.MEMORY_ONLY)


def cache_with_disk() -> None:
    _signed_events(StorageLevel.MEMORY_AND_DISK_DESER)


def cached_hashes() -> None:
    def hashes(line: str) -> bytes:
        return b"".join(hashlib.sha512(f"{line} {salt}".encode()).digest() for salt in range(40))[::5]

    signatures = spark.sparkContext.textFile(f"{tables}/text", 12).map(hashes).cache()
    for place in range(6):
        print(signatures.map(operator.itemgetter(place)).sum())


def buyer_countries() -> None:
    save(
        sql("""
        SELECT country, day, count(*), min(token), max(length(email))
        FROM events LEFT JOIN (SELECT * FROM users WHERE user % 2 = 0) USING (user) GROUP BY ALL""")
    )


def guest_orders() -> None:
    """Guests share one account."""
    save(
        sql("""
        SELECT day, sum(crc32(sha2(repeat(token || email, 24), 512)))
        FROM (SELECT if(cents < 14000, 0, user) AS user, day, token FROM events) JOIN users USING (user)
        GROUP BY ALL""")
    )


def ranked_tokens() -> None:
    save(
        sql("""
        SELECT day, max(text) FROM (
            SELECT day, text, row_number() OVER (PARTITION BY item ORDER BY text) AS place
            FROM (SELECT day, item, sha2(token, 512) AS text FROM events)
        ) WHERE place % 7 = 0 GROUP BY day""")
    )


def _features(query: str) -> DataFrame:
    from pyspark.ml.feature import VectorAssembler

    return VectorAssembler(inputCols=["day", "second", "item"], outputCol="features").transform(sql(query))


def clustering() -> None:
    from pyspark.ml.clustering import KMeans

    points = _features("SELECT * FROM events WHERE id % 4 = 0")
    print(KMeans(k=8, maxIter=8, seed=1).fit(points).clusterCenters()[0])


def regression() -> None:
    from pyspark.ml.classification import LogisticRegression

    people = _features("""
        SELECT avg(day) AS day, avg(second) AS second, avg(item) AS item, int(sum(cents) > 60000) AS label
        FROM events GROUP BY user""").cache()
    print(LogisticRegression(maxIter=4).fit(people).coefficients)


globals()[name]()
spark.stop()
