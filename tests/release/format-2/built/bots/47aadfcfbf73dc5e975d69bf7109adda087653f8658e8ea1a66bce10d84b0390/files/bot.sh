echo durak ready
while IFS=\" read -r _ _ _ move _; do echo "$move"; done
