#!/bin/sh
# quern info and quern verify, on a file of each kind.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

printf 'user,item,rating,time\na,x,1,86400\na,y,2,1000000000\nb,x,4.5,90000\n' >r.csv
ok quern convert r.csv -o ratings.qrn --codec lz4
ok quern info ratings.qrn
equal "$(value bytes)" "$(wc -c <ratings.qrn)"
equal "$(value codec) $(value ratings) $(value users) $(value items)" 'lz4 3 2 2'
equal "$(value min) $(value max) $(value mean) $(value density)" '1 4.5 2.5 0.75'
equal "$(value first_time) $(value last_time)" '1970-01-02T00:00:00Z 2001-09-09T01:46:40Z'

ok quern train ratings.qrn -o model.qrn --rank 3 --seed 7 --l2 0.25
ok quern info model.qrn
equal "$(value rank) $(value seed) $(value user_l2) $(value loss)" '3 7 0.25 squared'

printf '3,0,1,2,3\n7,4,5,6,7\n' >images.csv
ok quern cnn import images.csv -o images.qrn
ok quern info images.qrn
equal "$(value images) $(value height) $(value classes) $(value max_label)" '2 2 2 7'

ok quern cnn init "$top/examples/gray28.config" -o network.qrn --precision f64
ok quern info network.qrn
equal "$(value precision) $(value layer_4)" 'f64 dense 10'

for kind in ratings model images network; do
    ok quern info - <$kind.qrn
    equal "$(value kind)" $kind
    ok quern info $kind.qrn --json
    has out "\"kind\": \"$kind\","
    ok quern info $kind.qrn --columns
    holds "$(awk '{ sum += $5 } END { print sum }' out) < $(wc -c <$kind.qrn)"

    ok sh -c "cat $kind.qrn | quern verify -"
    has err "ok ($kind"
    head -c -1 $kind.qrn >cut.qrn
    fails cut.qrn quern info cut.qrn
    cp $kind.qrn changed.qrn
    printf '\125\252' | dd of=changed.qrn bs=1 seek=130 conv=notrunc 2>/dev/null
    fails changed.qrn quern verify changed.qrn
    equal "$(lines err)" 1
done

fails '2 of 3 files failed' quern verify cut.qrn model.qrn absent.qrn --json
has err 'model.qrn: ok'
has out '{"file": "model.qrn", "ok": true, "error": null},'
has out '{"file": "absent.qrn", "ok": false, "error": "'
fails r.csv quern info r.csv
