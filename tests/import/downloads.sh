#!/bin/sh
# Each row of "Known downloads" in docs/input.md, on made-up ratings in the download's own format.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/../commands/common.sh"

# gives 'USER|ITEM|VALUE[|TIME];...' INPUT [OPTION...]
gives() {
    expected=$1
    shift
    ok quern convert "$@" -o got.qrn
    ok quern dump got.qrn
    equal "$(sort out | tr '\t\n' '|;')" "$expected"
}

built_with() {
    grep -q "define HAVE_$1 1" "$build/config.h"
}

# packed DIRECTORY EXPECTED [OPTION...]: the same from the directory and from an archive of it.
packed() {
    directory=$1 rows=$2
    shift 2
    gives "$rows" "$directory" "$@"
    built_with LIBARCHIVE || return 0
    tar czf download.tar.gz "$directory"
    gives "$rows" download.tar.gz "$@"
}

mkdir ml-100k ml-1m ml-25m
printf '7\t30\t4\t880000000\n9\t30\t2\t880000060\n' >ml-100k/u.data
touch ml-100k/README ml-100k/allbut.pl ml-100k/u.item ml-100k/u1.base ml-100k/ua.test
printf '7::30::4::880000000\n9::30::2::880000060\n' >ml-1m/ratings.dat
touch ml-1m/movies.dat ml-1m/users.dat
printf 'userId,movieId,rating,timestamp\r\n7,30,4.0,880000000\r\n9,30,2.0,880000060\r\n' >ml-25m/ratings.csv
touch ml-25m/genome-scores.csv ml-25m/links.csv ml-25m/movies.csv ml-25m/tags.csv
for edition in ml-100k ml-1m ml-25m; do
    packed $edition '7|30|4|880000000;9|30|2|880000060;'
done

mkdir training_set prize
printf '1:\n70,3,2005-01-02\n' | tee prize/combined_data_1.txt >training_set/mv_0000001.txt
printf '2:\n70,5,2005-01-03\n' | tee prize/combined_data_2.txt >training_set/mv_0000002.txt
touch prize/movie_titles.csv prize/probe.txt prize/qualifying.txt
packed training_set '70|1|3|1104624000;70|2|5|1104710400;'
packed prize '70|1|3|1104624000;70|2|5|1104710400;' --member 'combined_data_*'

# Amazon's editions of 2014, 2018 and 2023.
review='A1EXAMPLE0001|B00000000X|4|1400000000;'
echo A1EXAMPLE0001,B00000000X,4.0,1400000000 | gives "$review" -
echo B00000000X,A1EXAMPLE0001,4.0,1400000000 | gives "$review" -
printf '%s\n' user_id,parent_asin,rating,timestamp,history \
    'A1EXAMPLE0001,B00000000X,4.0,1400000000000,B00000000Y B00000000Z' | gives "$review" -
gives "$review" - <<'END'
{"overall": 4.0, "vote": "2", "verified": true, "reviewTime": "05 13, 2014", "reviewerID": "A1EXAMPLE0001", "asin": "B00000000X", "style": {"Size:": "L"}, "reviewerName": "Ann", "reviewText": "Fine.", "summary": "Fine", "unixReviewTime": 1400000000}
END
cat >2023.jsonl <<'END'
{"rating": 4.0, "title": "Fine", "text": "Fine.", "images": [], "asin": "B00000000V", "parent_asin": "B00000000X", "user_id": "A1EXAMPLE0001", "timestamp": 1400000000000, "helpful_vote": 0, "verified_purchase": true}
END
gives 'A1EXAMPLE0001|B00000000V|4|1400000000;' 2023.jsonl
gives "$review" 2023.jsonl --columns user_id,parent_asin,rating,timestamp

gives 'ab12|40|4|1366384515;' - --missing 0 <<'END'
{"user_id": "ab12", "book_id": "40", "review_id": "cd", "is_read": true, "rating": 4, "review_text_incomplete": "", "date_added": "Fri Apr 19 08:15:15 -0700 2013", "date_updated": "Sat Apr 20 08:15:15 -0700 2013", "read_at": "", "started_at": ""}
{"user_id": "ab12", "book_id": "41", "review_id": "ef", "is_read": false, "rating": 0, "review_text_incomplete": "", "date_added": "Fri Apr 19 08:15:16 -0700 2013", "date_updated": "Fri Apr 19 08:15:16 -0700 2013", "read_at": "", "started_at": ""}
END
printf '%s\n' user_id,book_id,is_read,rating,is_reviewed 0,40,1,4,0 0,41,0,0,0 |
    gives '0|40|4;' - --missing 0

mkdir books
printf '%s\r\n' '"User-ID";"ISBN";"Book-Rating"' '"7";"000000001X";"0"' '"7";"0000000029";"8"' \
    '"9";"\"0000000037\"";"5"' >books/BX-Book-Ratings.csv
touch books/BX-Books.csv books/BX-Users.csv
packed books '7|0000000029|8;9|"""0000000037"""|5;' --missing 0

printf '2,-7.5,99,8.25\n1,99,4.5,99\n' | gives '1|1|-7.5;1|3|8.25;2|2|4.5;' - --layout wide --missing 99

mkdir 360K 1K
printf '%s\t%s\t%s\t%s\n' 0a1b 11-22 'the band' 48 0a1b '' '"odd" al' 31 0a1b '' '12" single' 2 \
    >360K/usersha1-artmbid-artname-plays.tsv
touch 360K/README.txt 360K/usersha1-profile.tsv
packed 360K '0a1b|"""odd"" al"|31;0a1b|"12"" single"|2;0a1b|the band|48;' \
    --member '*-plays.tsv' --columns 1,3,4 --implicit --quotes no
printf 'user_000001\t%s\t%s\t%s\t%s\t%s\n' 2009-05-04T23:00:00Z 11-22 'The Band' '' '"Open' \
    2009-05-04T22:00:00Z '' Al 33-44 'Twelve 12"' 2009-05-04T21:00:00Z 11-22 'The Band' '' Song \
    >1K/userid-timestamp-artid-artname-traid-traname.tsv
touch 1K/README.txt 1K/userid-profile.tsv
packed 1K 'user_000001|Al|1|1241474400;user_000001|The Band|2|1241478000;' \
    --member '*-traname.tsv' --columns 1,4,,2 --quotes no

printf '%s\n' '15,"Go, Go",purchase,1.0,0' '15,"Go, Go",play,27.5,0' '15,"Chess",purchase,1.0,0' |
    gives '15|Chess|1;15|Go, Go|28.5;' - --columns 1,2,4 --implicit

mkdir shop
printf '%s\n' timestamp,visitorid,event,itemid,transactionid 1433000000000,7,view,9, \
    1433000001000,7,addtocart,9, 1433000002000,7,transaction,9,4 >shop/events.csv
touch shop/category_tree.csv shop/item_properties_part1.csv
packed shop '7|9|9|1433000002;' --member events.csv --weights view=1,addtocart=3,transaction=5

mkdir spark
echo 7,30,4.0 >spark/part-00000-0a1b-c000.csv
echo 9,30,2.0 >spark/part-00001-0a1b-c000.csv
touch spark/_SUCCESS spark/.part-00000-0a1b-c000.csv.crc spark/part-00002-0a1b-c000.csv
packed spark '7|30|4;9|30|2;'
