# shellcheck shell=sh
# Small files of each kind and codec, for the tests here. Source it after common.sh.

# make_samples USERS ITEMS: writes the .qrn files, and the text that they came from.
make_samples() {
    ratings "$1" "$2" >plain.csv
    awk 'NR == 1 { print $0 ",timestamp"; next } { print $0 "," 1700000000 + NR * 977 }
        END { print "007,\"caf\303\251, \"\"to go\"\"\",2.5,1600000000" }' plain.csv >ratings.csv
    awk -F, 'NR > 1 { print $1 "," $2 "," $3 + NR / 1024 }' plain.csv >fine.csv
    ok quern convert ratings.csv -o ratings.qrn
    ok quern convert fine.csv --codec lz4 -o ratings-lz4.qrn
    ok quern train ratings.qrn --rank 3 --epochs 5 --schedule strata --keep-seen -o model.qrn

    striped_images 9 1 >images.csv
    awk '{ gsub(/,60/, ",0.125"); print "0.5,-2," $0 }' images.csv >targets.csv
    striped_config >net.config
    ok quern cnn import images.csv --net net.config -o images.qrn
    ok quern cnn import targets.csv --net net.config --targets 3 --codec lz4 -o images-lz4.qrn
    ok quern cnn train images.qrn --net net.config --iterations 8 --c 100 --sample-size 9 -o network.qrn
}

# Prints each command that reads a file of this name, with FILE in its place. Whatever a command
# writes goes to the directory `made`.
commands_for() {
    echo "info FILE"
    case $1 in
    ratings*)
        echo "dump FILE"
        echo "split FILE --train made/a --test made/b"
        echo "train FILE --rank 2 --epochs 1 --schedule strata -o made/a"
        echo "predict model.qrn FILE"
        echo "eval model.qrn FILE"
        echo "recommend model.qrn --all --exclude FILE"
        echo "fold-in model.qrn FILE -o made/a"
        ;;
    model*)
        echo "predict FILE ratings.qrn"
        echo "eval FILE ratings.qrn"
        echo "recommend FILE --all"
        echo "similar FILE i1"
        echo "fold-in FILE ratings-lz4.qrn -o made/a"
        echo "export FILE --format npy -o made/a"
        echo "train ratings.qrn --from FILE --epochs 1 --schedule strata -o made/a"
        ;;
    blend*)
        echo "eval FILE ratings.qrn"
        echo "recommend FILE --all --why"
        echo "similar FILE i1"
        echo "fold-in FILE ratings.qrn -o made/a"
        echo "export FILE --format npy -o made/a"
        ;;
    images*)
        echo "cnn predict network.qrn FILE --outputs made/a"
        echo "cnn eval network.qrn FILE"
        echo "cnn jacobian network.qrn FILE -o made/a"
        echo "cnn train FILE --net net.config --iterations 1 -o made/a"
        ;;
    network*)
        echo "cnn predict FILE images.qrn"
        echo "cnn eval FILE images.qrn"
        echo "cnn jacobian FILE images.qrn --layer 1 -o made/a"
        echo "cnn train images.qrn --from FILE --iterations 1 -o made/a"
        echo "cnn export FILE -o made/a"
        ;;
    esac
}

# Prints what the samples in the working directory mean, in an order that no release may change.
print_results() {
    for data in ratings.qrn ratings-lz4.qrn; do
        echo "dump $data"
        quern dump $data -q | sort
    done
    echo "predict"
    printf 'u0,i0\nu3,i7\n007,i1\nnobody,i2\nu5,nothing\n' | quern predict model.qrn - -q
    echo "recommend"
    quern recommend model.qrn u1 007 -n 3 -q
    for data in images.qrn images-lz4.qrn; do
        echo "cnn $data"
        quern cnn predict network.qrn $data -q
        quern cnn eval network.qrn $data -q | grep -E '^(accuracy|loss)'
    done
}
