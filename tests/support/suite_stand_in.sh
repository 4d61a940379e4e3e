# Behaves as HiBench's scripts do, without running a job. Arguments: prepare or run, and the workload's folder.
set -u
home=$(cd "$(dirname "$0")/../.." && pwd)

# Later files win, the workload's last of all, and references are expanded at the end.
declare -A conf=([hibench.home]=$home)
for file in "${HIBENCH_CONF_FOLDER:-$home/conf}"/*.conf "$home/conf/workloads/$2.conf"; do
    while read -r key value; do [[ $key =~ ^[a-z] ]] && conf[$key]=$value; done <"$file"
done
reference='\$\{([^${}]+)\}'
for key in "${!conf[@]}"; do
    while [[ ${conf[$key]} =~ $reference ]]; do
        conf[$key]=${conf[$key]/"${BASH_REMATCH[0]}"/${conf[${BASH_REMATCH[1]}]:-}}
    done
done

generated=${conf[hibench.report.dir]}/${2#*/}/spark/conf
mkdir -p "$generated"
for key in "${!conf[@]}"; do
    [[ $key == spark.* ]] && printf '%s\t%s\n' "$key" "${conf[$key]}"
done >"$generated/spark.conf"
# Unquoted, as in the real one: shell syntax in a value runs.
echo "MEMORY=${conf[spark.executor.memory]} MASTER=${conf[hibench.spark.master]}" >"$generated/env"
. "$generated/env"
input=${conf[hibench.workload.input]#file://}
hadoop=${conf[hibench.hadoop.executable]}

if [ "$1" = prepare ]; then
    rm -rf "$input" && mkdir -p "$input"
    head -c "${conf[hibench.size]}" /dev/zero >"$input/part-0"
    echo "$input" >>"$RECORDS/prepared"
    eval "${ON_PREPARE:-}"
    exit
fi

rm -rf "${conf[hibench.workload.output]#file://}"
size=$("$hadoop" --config . fs -du -s "$input" | cut -d ' ' -f 1)
flags="--master $MASTER"
if [ "$MASTER" = yarn ]; then
    flags+=" --num-executors ${conf[hibench.yarn.executor.num]} --executor-cores ${conf[hibench.yarn.executor.cores]}"
fi
"${conf[hibench.spark.home]}/bin/spark-submit" --properties-file "$generated/spark.conf" $flags && [ -n "$size" ]
result=$?
if [ $result != 0 ]; then
    echo "ERROR: Spark job example.Main failed to run successfully."
    echo "Opening log tail for you:"
    tail "$generated/../bench.log"
    exit $result
fi
for _ in $(seq "${ROWS:-1}"); do
    echo "Example 2025-03-01 09:15:00 $size   .250   $((size * 4))   $((size * 2))  "
done >>"${conf[hibench.report.dir]}/${conf[hibench.report.name]}"
