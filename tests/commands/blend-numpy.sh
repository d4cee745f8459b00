#!/bin/sh
# A blend's lists and reasons are those that NumPy works out from its exported parts.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"
need_numpy

# agrees MODEL: for all users and a stranger, and for the basket. The terms in use are left in `out`.
agrees() {
    rm -rf parts
    ok quern export "$1" --format npy -o parts
    quern recommend "$1" --basket basket --why --csv -n 7 -q >lists.csv
    ok "$python" -B "$top/tests/serving/blend_oracle.py" parts lists.csv 7 basket
    { cat parts/user_ids.txt && echo stranger; } | quern recommend "$1" --ids - --why --csv -n 7 -q >lists.csv
    ok "$python" -B "$top/tests/serving/blend_oracle.py" parts lists.csv 7
}

printf 'tea-1\nnothing\nsoap-2\ntea-1\ntea-2\n' >basket
awk -v customers=25 -f "$top/examples/sample-orders.awk" >few.csv
awk -v customers=150 -f "$top/examples/sample-orders.awk" >orders.csv

# Too few to learn weights from, so both graphs have one. The lines of an order share their time.
awk -F, -v OFS=, 'NR > 1 { $4 = substr($4, 1, 6) "0000" } 1' few.csv >tied.csv
ok quern train tied.csv --implicit --for lists --repeats --rank 12 -o model.qrn
agrees model.qrn
has out 'near next reasons repeats strangers'

# Folding in, with the parts copied and with them found again.
printf 'customer,product,quantity,timestamp\nc1,novelty,2,1715000000\n' >one.csv
for later in one.csv orders.csv; do
    ok quern fold-in model.qrn $later --implicit -o model.qrn
    agrees model.qrn
done

ok quern train orders.csv --implicit --for lists --rank 40 -o model.qrn
agrees model.qrn
has out factors
cut -d, -f1,2 orders.csv >untimed.csv
ok quern train untimed.csv --for lists -o model.qrn
agrees model.qrn

printf 'Lost Galaxy\nMidnight Ghost\n' >basket
awk -v viewers=100 -f "$top/examples/sample-ratings.awk" >ratings.csv
echo 'grump,Lost Galaxy,1,1650000000' >>ratings.csv
ok quern train ratings.csv --for lists -o model.qrn
agrees model.qrn

# The check can fail.
awk -F, -v OFS=, 'NR == 2 { $3 *= 1.01 } 1' lists.csv >wrong.csv
exits 1 "$python" -B "$top/tests/serving/blend_oracle.py" parts wrong.csv 7
