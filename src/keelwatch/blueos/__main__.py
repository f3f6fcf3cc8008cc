from keelwatch.blueos.extension import main

if __name__ == "__main__":
    main()
