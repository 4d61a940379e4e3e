# Finds Spark without starting it, and prints name=value lines. $names lists the variables to report.

case $SPARK_HOME in "~/"*) SPARK_HOME=$HOME/${SPARK_HOME#"~/"} ;; esac
is_home() { [ -d "$1/jars" ] && [ -x "$1/bin/spark-submit" ]; }

if [ -z "$SPARK_HOME" ]; then
    # What is on the PATH may be a link, pip's copy of the script, or a vendor's wrapper that must stay in use.
    submit=$(command -v spark-submit)
    prefix=$(dirname "$(dirname "$(readlink -f "$submit" || echo "$submit")")")
    for home in "$prefix" "$prefix"/lib/python*/*-packages/pyspark /opt/spark /usr/lib/spark /usr/local/spark \
        /opt/cloudera/parcels/*/lib/spark* /usr/hdp/current/spark*-client \
        "$(python3 -c 'import importlib.util as u; print(u.find_spec("pyspark").origin[:-12])')"; do
        if is_home "$home"; then SPARK_HOME=$home && break; fi
    done 2>/dev/null
fi
[ -z "$SPARK_HOME" ] || SPARK_HOME=$(cd "$SPARK_HOME" && pwd) || exit 0
[ -x "${submit:=$SPARK_HOME/bin/spark-submit}" ] || exit 0

export SPARK_HOME SPARK_CONF_DIR="${SPARK_CONF_DIR:-$SPARK_HOME/conf}"
echo "submit=$submit"
echo "core_jar=$(cd "$SPARK_HOME/jars" && ls spark-core_*.jar)"
echo "java_home_before=$JAVA_HOME"
echo "user=$(id -un)"
bash -ac '
    . "$SPARK_CONF_DIR/spark-env.sh" >/dev/null 2>&1
    echo "python=$(command -v "${PYSPARK_DRIVER_PYTHON:-${PYSPARK_PYTHON:-python3}}")"
    echo "hadoop=$(PATH=$PATH:$HADOOP_HOME/bin command -v hadoop)"
    echo "yarn=$(PATH=$PATH:$HADOOP_HOME/bin command -v yarn)"
    env | grep -E "^($1)="
' bash "$names"
